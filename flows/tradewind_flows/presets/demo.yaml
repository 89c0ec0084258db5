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
  ncep: {files: "ncep/hgt.[12]*.nc", select: {level: 500}}
  a-pacemaker-1: {files: experiments/pacemaker-1.nc}
  a-pacemaker-2: {files: experiments/pacemaker-2.nc}
  a-goga-1: {files: experiments/goga-1.nc}
  a-goga-2: {files: experiments/goga-2.nc}
  a-free: {files: experiments/free.nc}
  a-free-sst: {files: experiments/free-sst.nc}
cmip6:
  files: cmip6/*/*.nc
  datasets:
    - models: &models [SYNTH-A, SYNTH-B, SYNTH-C]
      variables: [thetao, uo, vo, wo, tauu, hfds]
      years: &ocean-years [2005, 2014]
enso:
  models: [SYNTH-A, SYNTH-B, SYNTH-C, SYNTH-D, SYNTH-E, SYNTH-F, SYNTH-G, SYNTH-H]
  observations: [ersstv5, second-sst]
  pooled_stride: 8
  occlusion: {windows: 6}
  network: {learners: 4, learning_rate: 0.003, max_epochs: 60, patience: 10, momentum: 0.9}
  ocean: {years: *ocean-years}
pacemaker:
  sst: ersstv5
  height: ncep
  climatology: a-free-sst
  record: &record [1995, 2024]
  adjustment: 2
  free: {spin_up: 2, years: 30}
  members: 2
  emulator: {fit: *record, daily: true, height_modes: 100}
  diagnostics:
    samples: 500
    spectrum_years: 15
    models:
      SYNTH-A-pacemaker: {kind: pacemaker, height: [a-pacemaker-1, a-pacemaker-2]}
      SYNTH-A-goga: {kind: goga, height: [a-goga-1, a-goga-2]}
      SYNTH-A-free: {kind: free, height: a-free, sst: a-free-sst}
    differences: [[SYNTH-A-pacemaker, SYNTH-A-goga]]
feedback:
  models: *models
  products: [gistemp, reanalysis]
  years: [1915, 2014]
  scenario_end: 2050
  network: {seeds: 2, filters: [16, 16], learning_rate: 0.0001, max_epochs: 12, patience: 4}
  fine_tuning: {models: [SYNTH-A, SYNTH-B]}
  pdo: pdo
  satellite: {ceres: satellite, forcing: forcing}
  simulations:
    control: &control
      {model: SYNTH-A, experiment: amip-ensemble, forcing: constant, years: [1965, 2022], components: true}
    no-patches: {<<: *control, experiment: amip-noPatches, control: control}
