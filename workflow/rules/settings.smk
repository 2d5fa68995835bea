rule settings:
    """Record what one stage is asked to do, and withdraw what earlier settings made."""
    localrule: True
    input:
        pipeline.previous_request,
    output:
        f"{pipeline.folder}/.pipeline/requests/{{stage}}.{{key}}.json",
    log:
        f"{pipeline.folder}/.pipeline/requests/{{stage}}.{{key}}.log",
    wildcard_constraints:
        stage="[a-z]+",
        key="[0-9a-f]+",
    resources:
        mem_mb=100,
        runtime=1,
    run:
        pipeline.record_settings(wildcards, log)
