# The smallest set-up that gives all three results from real data, with no login.
# `tradewind doctor --sample tradewind.yaml` tries each source, and `plan` shows what it will cost.
# So few models show the methods at work; cite results of `tradewind init papers`.

root: tradewind-store  # a folder, s3://bucket/path or gs://bucket/path

sources:  # an empty entry takes its provider's address; give `files` to use your own copy
  ersstv5:
  gistemp:
  ncep-z500-monthly:  # it ended in March 2026; the experiments stop in 2009

cmip6:
  catalogue: google  # the Pangeo cloud catalogue
  esgf: true  # for the runs that the cloud lacks

enso:
  models: [ACCESS-CM2, IPSL-CM6A-LR]
  observations: [ersstv5]
  scenarios: [ssp585]
  members: 2  # one trains and one validates
  pooled: false  # leave out the comparison with one network trained on all models
  network: {learners: 16}

pacemaker:  # four experiments with the built-in linear model, fitted to these two sources
  sst: ersstv5
  height: ncep-z500-monthly

feedback:  # trains on historical and ssp245, and fine-tunes on the model's amip-piForcing
  models: [IPSL-CM6A-LR]
  products: [gistemp]
  members: 3  # two train, and the third stops the training and scores it
  network: {seeds: 3, learning_rate: 0.0001}
