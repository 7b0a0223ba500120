MODULE_TOPDIR = ../../..

include $(MODULE_TOPDIR)/include/Make/Other.make

ETCDIR = $(ETC)/i.geoboost/geoboostlib

default: $(patsubst %,$(ETCDIR)/%,$(wildcard *.py))

$(ETCDIR):
	$(MKDIR) $@

$(ETCDIR)/%: % | $(ETCDIR)
	$(INSTALL_DATA) $< $@

install:
	$(MKDIR) $(INST_DIR)/etc/i.geoboost
	cp -r $(ETCDIR) $(INST_DIR)/etc/i.geoboost
