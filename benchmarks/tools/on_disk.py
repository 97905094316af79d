"""bicsel's default search on a .bed file or a folder of Parquet files. Prints its cost as JSON."""

import argparse
import json
import os
import resource

import bicsel
from benchmarks.tools.usage import measured
from bicsel.design.chunked import Chunked
from bicsel.io.chunks import row_groups
from bicsel.io.formats import plink


def search(path, scheduler=None):
    """The selected terms, and how many values X has."""
    is_bed = path.endswith(".bed")
    data = bicsel.open_plink(path) if is_bed else bicsel.open_parquet(path, scheduler)
    return bicsel.select(data, "phenotype" if is_bed else "y").terms, data.rows * (len(data.names) - 1 - is_bed)


def count_reads(module, name):
    """The list to which each call of this reader adds the number of values that it returned."""
    sizes, read = [], getattr(module, name)
    setattr(module, name, lambda *given: sizes.append((values := read(*given)).size) or values)
    return sizes


def alone(path, small):
    search(small)
    sizes = count_reads(plink, "read_variants") if path.endswith(".bed") else count_reads(row_groups, "read_band")
    with measured() as cost:
        terms, values = search(path)
    return cost | {"terms": terms, "passes": sum(sizes) / values}


def on_cluster(path, workers):
    """The bytes that cross the loopback interface in each step, heartbeats and other programs' traffic included."""
    import psutil
    from distributed import Client

    traffic, fold = [], Chunked.fold

    def sent():
        return psutil.net_io_counters(pernic=True)["lo"].bytes_sent

    def watched(design, columns, *rest):
        before, sums = sent(), fold(design, columns, *rest)
        traffic.append((f"Pass over {len(columns)} columns", sent() - before))
        return sums

    Chunked.fold = watched
    with Client(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as client:
        before = sent()
        search(path, client)
        return {"traffic": [*traffic, ("Whole search", sent() - before)]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("small", help="data of the same kind, which loads the libraries before the clock starts")
    parser.add_argument("--cap", type=int, help="bytes of memory, enforced as by ulimit -d")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    if options.cap:
        os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # as the command sets it
        resource.setrlimit(resource.RLIMIT_DATA, (options.cap, options.cap))
    print(
        json.dumps(on_cluster(options.path, options.workers) if options.workers else alone(options.path, options.small))
    )
