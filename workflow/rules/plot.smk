rule plot:
    """Draw the figures, from the tables alone."""
    localrule: True
    input:
        pipeline.inputs("plot"),
    output:
        figures=report(
            directory(f"{pipeline.folder}/figures"),
            patterns=["{figure}.{format}"],
            caption="../report/figure.rst",
            category="{run}",
            labels={"result": "{figure}", "format": "{format}"},
        ),
        pictures=directory(f"{pipeline.folder}/.pipeline/pictures"),
    log:
        f"{pipeline.folder}/logs/plot.log",
    params:
        captions=pipeline.captions,
    resources:
        mem_mb=pipeline.memory("plot"),
        runtime=pipeline.minutes("plot"),
    run:
        pipeline.run("plot", log, threads)
