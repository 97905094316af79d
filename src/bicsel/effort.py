"""Every limit on how hard bicsel tries. None changes what is minimized; each trades time against a better search.

*Work* is counted in about nanoseconds and never timed, so that results repeat. A *price* is what one term must gain.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    # One Gram matrix of all columns spares every later pass. It is made...
    gram_work: float = 4e6  # up to this many multiplications, which take less than setting up a working set,
    tall_gram_columns: int = 320  # or on tall data up to where it costs a working set's few passes,
    chunked_gram_columns: int = 400  # or a little further where each pass goes to the disk,
    widest_gram: int = 4000  # and never past 128 MB.
    hessian_columns: int = 12  # A Hessian is made anew at each Newton step, so it must be this narrow,
    hessian_work: float = 2e6  # or this quick.

    batch_columns: tuple[int, int] = (16, 200)  # taken in at once: their Gram matrix should cost a fraction of a pass
    hessian_batch: float = 0.3  # the share of such a batch where the Hessian is made again and again
    held_bytes: int = 1 << 25  # of columns that may be copied out of even a small X
    shared_bytes: int = 1 << 30  # and for many responses, of a copy of the whole
    kept_fits: int = 1000  # a search meets a model again soon or never
    newton_steps: int = 100  # ten times what a finite optimum needs

    sweeps: int = 2000  # of descent at one lambda, before the fit is reported as not converged
    inner_sweeps: int = 200  # the same inside a Newton step, which the next step corrects
    rough_sweeps: int = 25  # the same on a path that only suggests supports
    proximal_steps: int = 30  # of Newton's method at one lambda; a fit that needs more is running away
    path_stride: tuple[int, int] = (48, 6)  # points between looks at the score: on an exact quadratic, and otherwise
    whole_path_columns: int = 64  # below this, following all knots at once costs less than stopping to look
    unchecked_points: int = 100  # a failed check wastes at most so many
    path_df: int = 24  # a path is followed at least this far, since many small effects can pay only together,
    path_terms: int = 5  # and this many terms past its best model,
    path_margin: float = 4  # and until its last models trail that by so many prices
    full_model_columns: int = 400  # up to which the full model is solved in a few milliseconds, as a bound or a start
    trusted_share: float = 0.7  # a refit whose deviance is under this share of its estimate discredits the others
    few_rows: int = 800  # under this, a path also refits the supports that seem a whole price behind
    fold_stride: int = 12  # points between looks at the held-out error, and how far past its minimum the path runs

    kernel_work: float = 1e9  # in one call of a kernel, which nothing can interrupt: a few tenths of a second
    walk_work: float = 1e9  # the same for the local search
    walk_loads: float = 8  # but at least so many fits of a large leader from scratch, or no call would get anywhere
    rounds: int = 200  # of local search; each lowers the score, and a dozen is many
    walk_margin: float = 1.5  # prices by which a walk to larger or smaller models may trail before it turns
    proposals: int = 12  # refitted in each round where the quadratic only estimates; later ones rarely win
    stepwise_refits: int = 40  # the same for the adds of one step, where a wrong choice is final
    stepwise_batch: int = 16  # outside terms taken in at each step, of which one enters
    clear_margin: float = 1.0  # prices by which every smaller model must trail for the first search to be enough,
    ample_rows: float = 2.5  # given so many times k log p rows; recovery is known to need about 2 k log p
    noise_walk: tuple[int, float] = (8, 1.05)  # terms past the leader that each lose so many log n, if noise is left
    restart_df: int = 60  # the deepest path from which the search starts again; its cost grows as the cube
    hessian_restart_df: int = 12  # the same where a concave path soon runs towards separation
    restart_seeds: int = 6  # the best supports of such a path; the others lead to the same few optima
    cheap_pass: float = 1e6  # values; above this, a problem with ample rows gets shorter restarts

    hopeless_margin: float = 2.0  # prices by which a rival noise model may trail and still get restarts and a proof
    stand_ins_dropped: int = 3  # weak terms that the default trades for a pair; other criteria would only overfit more
    wide_term: int = 12  # columns from which the search is made again without a term, where estimates of that mislead
    masked_pairs: int = 16  # pairs of near copies that are taken in; 64 signs rank them only roughly
    dense_terms: int = 16  # a batch in the search for dense models; fewer are within reach of a walk,
    dense_share: float = 0.3  # as are effects that together explain less than this share
    dense_df: int = 2000  # the largest such model; each of its fits takes about a second
    dense_rounds: int = 30  # each adds a third, so this leaves room for those that are dropped again

    quick_proof_work: float = 6e6  # what method "auto" gives to a proof: a few milliseconds
    quick_proof_columns: int = 260  # past this, the first bound alone takes longer
    quick_saturated_columns: int = 20  # the same where the full model fits anything, and so bounds nothing
    quick_hierarchy_columns: int = 28  # the same where terms have parents: seven variables and their pairs
    quick_refit_columns: int = 12  # the same where each bound is a refit
    proof_seconds: float = 60.0  # what method "subset" gives to one, unless told otherwise: as long as people wait
    hopeless_seconds: float = 3.0  # the same with no more rows than columns, where only a tiny max_terms is proven
    proof_columns: int = 2000  # past this, even the first bound takes most of a minute
    slow_node_columns: int = 600  # from here one node can take seconds, and so runs on a thread
    runners_up: int = 5  # models that a proof keeps; each further one weakens its bound

    dense_indicators: float = 2e6  # cells of crossed factors' indicators that may be made dense for each Hessian
    crossed_levels: tuple[int, int] = (64, 2500)  # whose matrix is factored: where it takes a pass for each; otherwise
    exact_scaling: float = 1e10  # multiplications for each column's own variance under kinship; else a sample says
    covariance_rounds: int = 12  # of a search under the last winner's covariance; most need two
    rival_fits: int = 4  # near misses in each round that get a covariance of their own
    rival_moves: int = 4  # terms by which those may differ; more are reached in later rounds
    longest_lag: int = 60  # and season, in steps: over a year of weeks
    serial_steps: int = 4096  # in which it looks for those
    looked_rows: int = 1000  # in which the default looks for dependence; on tall data, 20 times the root of the rows
    inspected_rows: int = 1 << 17  # the same for the closer look that an alarm leads to
    looked_columns: int = 12  # of each kind that might show it

    whole_pairs: int = 120  # columns up to which all pairs are made terms at once, and none is screened,
    whole_pair_cells: float = 2e7  # if they have no more values than this;
    proof_pairs: int = 600  # the same where a proof is asked for
    screened_pairs: tuple[int, int, int] = (24, 24, 16)  # taken from one screen, by how many parents the winner lacks
    pair_prospect: float = 0.7  # of its price and its parents', which a pair must promise to be worth a dear search
    pairs_among: int = 10  # selected columns up to which all their pairs are taken too
    pair_strips: tuple[int, int] = (256, 512)  # columns in a side of a tile: where few tiles must share the cores; else
    heavy_kurtosis: float = 5.0  # from which the noise is chosen before more pairs are sought
    flat_seeds: int = 2  # the best models of a search that ignores parents, from which one that heeds them starts
    pair_rounds: int = 12  # each adds the pairs that a new winner calls for; most selections need three

    settling_rounds: int = 8  # of searches that settle the weights' meaning or the complete rows; most need two
    wild_offers: int = 12  # lots of far rows that are tried, each at the cost of a search

    blended_terms: int = 8  # df up to which an averaged model's subsets go, however few the winner has
    blended_stride: int = 4  # points of a lasso path for each one that it blends,
    blended_points: tuple[int, int] = (3, 27)  # of which it adds so many at a time, up to so many
    ridge_directions: int = 32  # in which its ridge is fitted; more change the predictions by under a percent
    kernel_rows: int = 2000  # up to which a matrix of rows by rows spares the passes that find them

    enumerated_models: int = 1 << 13  # up to which listing them all is quicker than sampling
    enumerated_refits: int = 1 << 9  # the same where each is a refit
    sampler_steps: int = 1024  # for each pass that the search made, since a harder search means a rougher posterior
    pool_columns: int = 64  # outside ones that the sampler sees singly; a step's cost grows with them
    whole_pool_columns: int = 100  # so few are simply all taken in
    delegates: int = 24  # columns that stand for all the others
    scouting: tuple[int, int] = (3, 6)  # short runs that look for other modes, and the models followed up from each
    quick_refit_work: float = 1.2e6  # of one Hessian, up to which the sampler can afford a refit at each step
    faithful: tuple[int, float] = (40, 1.0)  # rows for each df, and the error in scores, at which it need not
    refits_per_step: float = 4  # on average; near separation the sampler then takes fewer steps, and errs by more
    refitted_entries: int = 50  # scored for real at one model of the sampler, where the quadratic only estimates
    window: float = 28.0  # by which a model may trail and still be counted, where terms have parents
    window_steps: int = 8  # of the sampler, for each model there whose neighbours are all scored
    stand_ins: int = 4  # outside terms scored exactly as each selected one's replacement


EFFORT = Effort()
