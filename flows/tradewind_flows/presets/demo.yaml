# The demo. Its files are written by the synthetic world, and its networks are few and brief.
sources:
  ersstv5: {files: ersstv5/sst.mnmean.nc}
  second-sst: {files: products/sst.nc}
  soda: {files: soda/ocean.nc}
  gistemp: {files: gistemp/gistemp1200_GHCNv4_ERSSTv5.nc.gz}
  reanalysis: {files: products/temperature.nc}
  satellite: {files: products/satellite.nc}
  forcing: {files: products/forcing.csv}
  pdo: {files: products/pdo.dat}
  ncep: {files: ncep/hgt.mon.mean.nc, select: {level: 500}}
cmip6:
  files: cmip6/*/*.nc
  datasets:
    - models: &models [SYNTH-A, SYNTH-B, SYNTH-C]
      variables: [thetao, uo, vo, wo, tauu, hfds]
      years: &ocean-years [2005, 2014]
enso:
  models: *models
  observations: [ersstv5, second-sst]
  pooled_stride: 3
  network: {learners: 16, max_epochs: 60, patience: 10, momentum: 0.9}
  ocean: {years: *ocean-years}
pacemaker:
  sst: ersstv5
  height: ncep
feedback:
  models: *models
  products: [gistemp, reanalysis]
  network: {seeds: 2, learning_rate: 0.0003, max_epochs: 20, patience: 5}
  fine_tuning: {models: [SYNTH-A, SYNTH-B]}
  pdo: pdo
  satellite: {ceres: satellite, forcing: forcing}
  simulations:
    control: &control
      {model: SYNTH-A, experiment: amip-ensemble, forcing: constant, years: [1965, 2022], components: true}
    no-patches: {<<: *control, experiment: amip-noPatches, control: control}
