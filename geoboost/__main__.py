from geoboost.cli import main

main()
