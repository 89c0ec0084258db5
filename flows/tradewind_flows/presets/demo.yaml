# The demo. Its files are written by the synthetic world, and its networks are few and brief.
sources:
  ersstv5: {files: ersstv5/sst.mnmean.nc}
  gistemp: {files: gistemp/gistemp1200_GHCNv4_ERSSTv5.nc.gz}
  ncep: {files: ncep/hgt.mon.mean.nc, select: {level: 500}}
cmip6:
  files: cmip6/*/*.nc
enso:
  models: [SYNTH-A, SYNTH-B, SYNTH-C]
  observations: [ersstv5]
  pooled_stride: 3
  network: {learners: 16, max_epochs: 60, patience: 10, momentum: 0.9}
pacemaker:
  sst: ersstv5
  height: ncep
feedback:
  models: [SYNTH-A, SYNTH-B, SYNTH-C]
  products: [gistemp]
  network: {seeds: 2, learning_rate: 0.0003, max_epochs: 20, patience: 5}
