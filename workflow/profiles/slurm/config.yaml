# Submits the fits to Slurm: hdpkit run mine.yaml --slurm, or snakemake --profile workflow/profiles/slurm
executor: slurm
jobs: 100           # in the queue at once
local-cores: 2      # for the light steps, which run where Snakemake does
retries: 2          # each with twice the memory and time; a fit resumes from its checkpoint
latency-wait: 60    # seconds that a shared file system may take to show a new file

# sacct, the plugin's default, hangs where accounting is off.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10

# default-resources:
#   slurm_account: my_account
#   slurm_partition: my_partition

# As in profiles/default, which this file replaces when given as --workflow-profile.
keep-going: true
rerun-incomplete: true
nolock: true
scheduler: greedy
