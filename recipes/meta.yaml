title: Tradewind inputs
description: >-
  The observations, reanalyses, indices and model output behind Tradewind's three studies, each as
  a canonical, write-once Zarr dataset. Run them with `tradewind run`. Each recipe class declares
  its provider's address, licence and citation, and every dataset carries the last two.
pangeo_forge_version: 0.10.8
provenance:
  license: various
  providers:
    - {name: NOAA NCEI, url: 'https://www.ncei.noaa.gov'}
    - {name: NOAA PSL, url: 'https://psl.noaa.gov'}
    - {name: Met Office Hadley Centre, url: 'https://www.metoffice.gov.uk/hadobs'}
    - {name: Japan Meteorological Agency, url: 'https://www.jma.go.jp'}
    - {name: ECMWF and the Copernicus Climate Change Service, url: 'https://cds.climate.copernicus.eu'}
    - {name: NASA, url: 'https://www.earthdata.nasa.gov'}
    - {name: Berkeley Earth, url: 'https://berkeleyearth.org'}
    - {name: University of Reading, url: 'https://researchdata.reading.ac.uk'}
    - {name: Indicators of Global Climate Change, url: 'https://github.com/ClimateIndicator'}
    - {name: University of Maryland, url: 'https://dsrs.atmos.umd.edu'}
    - {name: NSF NCAR, url: 'https://gdex.ucar.edu'}
    - {name: WCRP CMIP6 modelling groups, url: 'https://wcrp-cmip.org'}
recipes:
  - {id: files, object: 'tradewind_recipes.recipe:Recipe'}
  - {id: berkeley-earth, object: 'tradewind_recipes.sources.berkeley:BerkeleyEarth'}
  - {id: berkeley-earth-2024, object: 'tradewind_recipes.sources.berkeley:BerkeleyEarth2024'}
  - {id: ceres-ebaf, object: 'tradewind_recipes.sources.ceres:CERES'}
  - {id: cesm2-lens2, object: 'tradewind_recipes.sources.cesm2:LENS2'}
  - {id: cesm2-pacemaker, object: 'tradewind_recipes.sources.cesm2:Pacemaker'}
  - {id: cesm2-goga, object: 'tradewind_recipes.sources.cesm2:GOGA'}
  - {id: cmip6, object: 'tradewind_recipes.sources.cmip6:CMIP6'}
  - {id: cobe-sst2, object: 'tradewind_recipes.sources.cobe:COBESST2'}
  - {id: deep-c, object: 'tradewind_recipes.sources.deepc:DEEPC'}
  - {id: era20c-z500, object: 'tradewind_recipes.sources.era20c:ERA20C'}
  - {id: era5, object: 'tradewind_recipes.sources.era5:ERA5'}
  - {id: era5-z500, object: 'tradewind_recipes.sources.era5:ERA5Z500'}
  - {id: era5-initial-states, object: 'tradewind_recipes.sources.era5_initial_states:ERA5InitialStates'}
  - {id: ersstv5, object: 'tradewind_recipes.sources.ersst:ERSSTv5'}
  - {id: ersstv6, object: 'tradewind_recipes.sources.ersst:ERSSTv6'}
  - {id: forcing, object: 'tradewind_recipes.sources.forcing:Forcing'}
  - {id: gistemp, object: 'tradewind_recipes.sources.gistemp:GISTEMP'}
  - {id: hadcrut5, object: 'tradewind_recipes.sources.hadcrut:HadCRUT5'}
  - {id: hadcrut5-members, object: 'tradewind_recipes.sources.hadcrut:HadCRUT5Members'}
  - {id: hadisst, object: 'tradewind_recipes.sources.hadisst:HadISST'}
  - {id: jra-3q, object: 'tradewind_recipes.sources.jra3q:JRA3Q'}
  - {id: merra-2, object: 'tradewind_recipes.sources.merra2:MERRA2'}
  - {id: ncep-z500, object: 'tradewind_recipes.sources.ncep:NCEPDaily'}
  - {id: ncep-z500-monthly, object: 'tradewind_recipes.sources.ncep:NCEPMonthly'}
  - {id: noaaglobaltemp, object: 'tradewind_recipes.sources.noaaglobaltemp:NOAAGlobalTemp'}
  - {id: pdo, object: 'tradewind_recipes.sources.pdo:PDO'}
  - {id: soda, object: 'tradewind_recipes.sources.soda:SODA'}
