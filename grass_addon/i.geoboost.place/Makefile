MODULE_TOPDIR = ../../..

PGM = i.geoboost.place

include $(MODULE_TOPDIR)/include/Make/Script.make

default: script
