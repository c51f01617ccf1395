from invstore.cli.app import main

main()
