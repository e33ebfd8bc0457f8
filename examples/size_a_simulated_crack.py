"""Simulate a crack, record it through a noisy camera, and size it with the shipped model."""

from eddyscope.core import Crack, Scene
from eddyscope.inspection import inspect, write_report
from eddyscope.simulation import record, simulate

scene = Scene(cracks=[Crack(depth_mm=1.5, dip_deg=45)])
[recording] = record(simulate(scene))
inspection = inspect(recording)
print(inspection.verdict)
write_report(inspection, "results")
