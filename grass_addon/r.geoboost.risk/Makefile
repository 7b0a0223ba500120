MODULE_TOPDIR = ../../..

PGM = r.geoboost.risk

include $(MODULE_TOPDIR)/include/Make/Script.make

default: script
