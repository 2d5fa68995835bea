rule predict:
    """Answer the study's questions from the stored fit."""
    localrule: pipeline.is_light("predict")
    input:
        pipeline.inputs("predict"),
    output:
        directory(f"{pipeline.folder}/tables"),
        directory(f"{pipeline.folder}/.pipeline/findings"),
    log:
        f"{pipeline.folder}/logs/predict.log",
    wildcard_constraints:
        run=pipeline.not_fanned_out,
    resources:
        mem_mb=pipeline.memory("predict"),
        runtime=pipeline.minutes("predict"),
    run:
        pipeline.run("predict", log, threads)


rule compare:
    """Put the runs of a study that fans out side by side."""
    localrule: True
    input:
        pipeline.inputs("compare"),
    output:
        directory(f"{pipeline.folder}/tables"),
        directory(f"{pipeline.folder}/.pipeline/findings"),
    log:
        f"{pipeline.folder}/logs/compare.log",
    wildcard_constraints:
        run=pipeline.fanned_out,
    resources:
        mem_mb=pipeline.memory("compare"),
        runtime=pipeline.minutes("compare"),
    run:
        pipeline.run("compare", log, threads)
