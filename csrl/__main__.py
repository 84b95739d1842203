from csrl.cli import main

main(prog_name="csrl")
