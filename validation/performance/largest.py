"""HGSolver as it comes, on as many observations and as many other queries as are asked for.

python -m validation.performance.largest [POINTS]
"""

import resource
import sys
import time

import torch

from eddyscope.operators import HGSolver


@torch.no_grad()
def main() -> None:
    on_a_gpu = torch.cuda.is_available()
    count = int(sys.argv[1]) if sys.argv[1:] else 10**7 if on_a_gpu else 10**6
    torch.set_num_threads(1)
    torch.manual_seed(0)
    device = "cuda" if on_a_gpu else "cpu"
    model = HGSolver(dimension=3, in_channels=13, out_channels=1).to(device).eval()
    inputs = [torch.rand(1, count, channels, device=device) for channels in (3, 13, 3)]
    with torch.autocast(device, torch.bfloat16, enabled=on_a_gpu):
        model(*(tensor[:, :1000] for tensor in inputs))
        start = time.perf_counter()
        assert model(*inputs).isfinite().all()
    seconds, peak = time.perf_counter() - start, torch.cuda.max_memory_allocated()
    peak = peak or 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"HGSolver predicts {count:,} points in {seconds:.1f} s and {peak / 1e9:.1f} GB.")


if __name__ == "__main__":
    main()
