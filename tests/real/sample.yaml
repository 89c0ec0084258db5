# All three studies on a small sample of real files. One coarse model gives no ENSO skill.
sources:
  ersstv5:
    files: ${TRADEWIND_TEST_DATA:-../../../shared/data}/obs_sst/ersstv5_sst_*.nc
  gistemp:
    files: ${TRADEWIND_TEST_DATA:-../../../shared/data}/obs_temperature/gistemp_v4_decoded_monthly_*.nc
  ncep:
    files: ${TRADEWIND_TEST_DATA:-../../../shared/data}/z500/ncep_z500_monthly_*.nc
    citation: Kalnay et al. (1996), The NCEP/NCAR 40-Year Reanalysis Project
  pdo:
    files: ${TRADEWIND_TEST_DATA:-../../../shared/data}/series/obs/ersst.v5.pdo.dat
  forcing:
    files: ${TRADEWIND_TEST_DATA:-../../../shared/data}/series/igcc/ERF_best_aggregates_1750-2024.csv
  ceres-ebaf:
    files: ${TRADEWIND_TEST_DATA:-../../../shared/data}/series/obs/CERES_EBAF-TOA_Ed4.2.1_200003-202601.nc
    variable: gtoa_net_all_mon

cmip6:
  files:
    - ${TRADEWIND_TEST_DATA:-../../../shared/data}/cmip6/IPSL-CM6A-LR/tas_mon_*.nc
    - ${TRADEWIND_TEST_DATA:-../../../shared/data}/series/cmip6_global_means/*.csv

enso:
  models: [IPSL-CM6A-LR]
  variable: tas  # the sample has no long run of tos
  observations: [ersstv5]
  scenarios: [ssp126, ssp585]
  reference: [1900, 2014]
  network: {learners: 4}

pacemaker:
  sst: ersstv5
  height: ncep
  record: [1910, 2022]
  event_winters: [1900, 2008]
  emulator: {fit: [1981, 2022]}
  experiments: [free, pacemaker]
  free: {spin_up: 5, years: 30}

feedback:
  models: [IPSL-CM6A-LR]
  products: [gistemp]
  years: [1850, 2014]
  network: {seeds: 2, learning_rate: 0.0001}
  pdo: pdo
  satellite: {ceres: ceres-ebaf, forcing: forcing}
  simulations:
    ipsl: {model: IPSL-CM6A-LR, experiment: historical, forcing: piClim-histall, years: [1950, 2014]}
