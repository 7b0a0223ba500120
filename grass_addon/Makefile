MODULE_TOPDIR = ../..

PGM = i.geoboost

SUBDIRS = geoboostlib i.geoboost.place i.geoboost.train i.geoboost.detect v.geoboost.review r.geoboost.risk

include $(MODULE_TOPDIR)/include/Make/Dir.make

default: parsubdirs htmldir

install: installsubdirs
	$(INSTALL_DATA) $(HTMLDIR)/$(PGM).html $(INST_DIR)/docs/html/
