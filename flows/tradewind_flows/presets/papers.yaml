# The three papers' data and settings. Run `tradewind doctor --sample` and `tradewind plan` on it
# first: it needs two logins, and on the order of a terabyte of downloads.
# HadISST, JRA-3Q and Berkeley Earth are for non-commercial use only.

root: tradewind-store  # a folder, s3://bucket/path or gs://bucket/path

sources:  # an empty entry takes its provider's address; give `files` to use your own copy
  # Sea surface temperature and the ocean
  ersstv5:
  hadisst:
  cobe-sst2:
  soda: {years: [1980, 2014]}

  # Surface temperature
  era5:  # needs a CDS key and the extra `cds`
  jra-3q:
  merra-2:  # needs an Earthdata login and the extra `earthdata`
  berkeley-earth-2024:  # the paper's, which has ended; `berkeley-earth` is the live product
  hadcrut5:
  hadcrut5-members: {years: [1979, 2100]}
  noaaglobaltemp:

  # Radiation and indices
  ceres-ebaf:  # needs the Earthdata login
  # DEEP-C extends CERES back to 1985, but has no known direct address. Download it from
  # https://researchdata.reading.ac.uk/347/, and add `deep_c: deep-c` to `feedback.satellite`.
  # deep-c: {files: by-hand/DEEP-C_TOA_NET_*.nc, years: [1985, 2000]}
  forcing:
  pdo:

  # Circulation
  era20c-z500: {grid: global}  # 66 GB; needs the extra `grib`
  era5-initial-states:
  cesm2-lens2: {years: [1900, 2009]}  # its stores hold all levels, so this is a large download
  cesm2-pacemaker: {years: [1900, 2009]}
  cesm2-goga: {years: [1900, 2009]}

cmip6:
  catalogue: google  # the Pangeo cloud catalogue
  esgf: true  # for the runs that the cloud lacks, such as those to 2300
  datasets:  # the ocean fields of the Bjerknes index
    - variables: [thetao, uo, vo, wo, tauu, hfds]
      years: [1980, 2014]
      # The paper names the first six of its eleven. The rest are five of the six candidates.
      models: &enso-models
        - ACCESS-CM2
        - ACCESS-ESM1-5
        - CESM2-WACCM
        - GISS-E2-1-G
        - GISS-E2-1-H
        - NorESM2-MM
        - CanESM5
        - IPSL-CM6A-LR
        - MIROC-ES2L
        - MRI-ESM2-0
        - UKESM1-0-LL
    - {models: *enso-models, variables: [thetao, tauu], experiments: [ssp585], years: [2066, 2100]}

enso:
  models: *enso-models
  observations: [ersstv5, hadisst, cobe-sst2]
  scenarios: [ssp126, ssp245, ssp370, ssp585]
  control: true

pacemaker:  # its runs take GPU days, and start only with `tradewind run --simulate`
  sst: ersstv5
  height: era20c-z500
  emulator: {kind: dlesym, version: v1.0}  # needs the extra `dlesym`; weights for research only
  climatology: cesm2-lens2  # the background of the second pacemaker experiment
  record: [1900, 2009]
  members: 10
  mask: paper  # or cesm2, a box, or your own file
  diagnostics:
    models:
      cesm2-lens2: {kind: free}
      cesm2-pacemaker: {kind: pacemaker}
      cesm2-goga: {kind: goga}
    differences: [[cesm2-pacemaker, cesm2-goga]]

feedback:
  # The paper's seventh model, MPI-ESM1.1, is not in CMIP6. A model whose piClim-histall or
  # amip-piForcing run is in no archive is left out of that step, and the release says so.
  models: [CanESM5, CNRM-CM6-1, E3SM-2-0, HadGEM3-GC31-LL, IPSL-CM6A-LR, MIROC6]
  products: [era5, jra-3q, merra-2, berkeley-earth-2024, hadcrut5, noaaglobaltemp]
  scenario_end: 2080  # ssp245 up to this year trains too; `null` gives the paper's 1871-2014
  fine_tuning:  # on amip-piForcing
    models: [CanESM5, CESM2, CNRM-CM6-1, HadGEM3-GC31-LL, IPSL-CM6A-LR, MIROC6, MRI-ESM2-0, TaiESM1]
  pdo: pdo
  satellite: {ceres: ceres-ebaf, forcing: forcing}
  product_members: {source: hadcrut5-members, fill: noaaglobaltemp}
  # The E3SMv2 runs of the paper's third figure, which are in no archive: HadISST's SST and the
  # emissions of 2010, and the same with the Northeast Pacific held at 1979. Name their monthly tas,
  # rsdt, rsut, rlut, rsutcs and rlutcs as in tas_Amon_E3SMv2_hadisst_r1i1p1f1_gr_197901-202212.nc.
  simulations:
    hadisst: &e3sm
      files: by-hand/e3smv2
      optional: true  # without the files, the release says that it lacks them
      model: E3SMv2
      experiment: hadisst
      forcing: constant
      years: [1979, 2022]
      members: 10
      components: true
    fixed-nep: {<<: *e3sm, experiment: fixed-nep, members: 5, control: hadisst}

deploy:  # for `tradewind deploy`. Containers need `root` and any by-hand files in a bucket
  type: kubernetes
  image: registry.example/tradewind/cpu:1  # `tofu output deploy` in infra/ gives yours
  gpu_image: registry.example/tradewind/gpu:1
  schedule: 0 6 12 * *  # 06:00 UTC on the 12th of each month
  max_gpus: 2
  secrets: {CDSAPI_KEY: cds-key, EARTHDATA_TOKEN: earthdata-token}  # Prefect Secret blocks
