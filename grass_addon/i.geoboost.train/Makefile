MODULE_TOPDIR = ../../..

PGM = i.geoboost.train

include $(MODULE_TOPDIR)/include/Make/Script.make

default: script
