set -e
send {{ logical_dat }}
