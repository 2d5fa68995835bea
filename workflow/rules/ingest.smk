rule prepare:
    """Cluster raw reads with cd-hit-est. Only a study whose data are FASTA files has this job."""
    input:
        pipeline.inputs("prepare"),
    output:
        directory(f"{pipeline.folder}/prepared"),
    log:
        f"{pipeline.folder}/logs/prepare.log",
    resources:
        mem_mb=pipeline.memory("prepare"),
        runtime=pipeline.minutes("prepare"),
    run:
        pipeline.run("prepare", log, threads)


rule ingest:
    """Read the user's files. Local unless they are large, so that a problem shows without a wait in the queue."""
    localrule: pipeline.is_light("ingest")
    input:
        pipeline.inputs("ingest"),
    output:
        f"{pipeline.folder}/data.parquet",
        f"{pipeline.folder}/.pipeline/ingested.json",
    log:
        f"{pipeline.folder}/logs/ingest.log",
    threads: pipeline.reading_threads
    resources:
        mem_mb=pipeline.memory("ingest"),
        runtime=pipeline.minutes("ingest"),
    run:
        pipeline.run("ingest", log, threads)
