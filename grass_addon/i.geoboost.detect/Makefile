MODULE_TOPDIR = ../../..

PGM = i.geoboost.detect

include $(MODULE_TOPDIR)/include/Make/Script.make

default: script
