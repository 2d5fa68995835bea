rule report:
    """Write the study's page and its provenance."""
    localrule: True
    input:
        pipeline.inputs("report"),
    output:
        report(
            f"{pipeline.folder}/report.html",
            caption="../report/page.rst",
            category="{run}",
            labels={"result": "report", "format": "html"},
        ),
        f"{pipeline.folder}/provenance.json",
    log:
        f"{pipeline.folder}/logs/report.log",
    resources:
        mem_mb=pipeline.memory("report"),
        runtime=pipeline.minutes("report"),
    run:
        pipeline.run("report", log, threads)
