"""Aletheia's four tasks, and the sizing of its appendix D."""
