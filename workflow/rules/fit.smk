rule fit:
    """Run the chains until they converge."""
    input:
        pipeline.inputs("fit"),
    output:
        directory(f"{pipeline.folder}/posterior"),
    log:
        f"{pipeline.folder}/logs/fit.log",
    threads: pipeline.threads
    resources:
        mem_mb=pipeline.memory("fit"),
        runtime=pipeline.minutes("fit"),
    run:
        pipeline.run("fit", log, threads)
