# How many new genes will more sequencing of two citrus EST libraries find?
studies:
  citrus:
    kind: species
    description: >-
      Two EST libraries of Citrus clementina fruit. The gene-level table is a reconstruction from the margins
      published by Camerlenghi, Lijoi and Prünster (2017), with invented gene labels.
    data: workflow/examples/citrus.csv   # library, species, count; wide tables and other formats work too
    additional: [200, 600, 2000]   # further reads of each library; by default a grid on the scale of the data
    budget: 3000                   # raw reads to split between the libraries
    # model: auto                  # auto | hpy | hdp | py | hstable | hngg
    # pooling: partial             # partial | tied | none
    # usable_fraction: 0.8         # share of raw reads that are assigned to a gene
    # cost: {FRUIT1: 1, FRUIT2: 2} # price of a raw read; the budget is then money
    # target_coverage: [0.9]       # how many reads until the next one is new with chance 0.1?
    # target_new_species: [500]
