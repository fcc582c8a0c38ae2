# snakemake --profile workflow/profiles/local
cores: all
printshellcmds: false
# To leave room for other work, lower the limits that are otherwise read from the machine:
# resources: [cpus=4, mem_mb=16000]
