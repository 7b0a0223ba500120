MODULE_TOPDIR = ../../..

PGM = v.geoboost.review

include $(MODULE_TOPDIR)/include/Make/Script.make

default: script
