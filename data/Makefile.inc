formulasdir = $(pkgdatadir)/formulas
dist_formulas_DATA = \
	data/formulas/amd-zen.formulas data/formulas/arm-sve.formulas \
	data/formulas/arm-thunderx2.formulas data/formulas/ibm-power.formulas \
	data/formulas/intel.formulas data/formulas/presets.formulas

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = data/completion/poptrace

# Where the programs of a build tree look for them.
BUILT_SOURCES += formulas.stamp
CLEANFILES += formulas.stamp formulas
formulas.stamp:
	$(AM_V_GEN)ln -sfn '$(abs_srcdir)/data/formulas' formulas && touch $@

# Both find the prefix from where they lie, so it can be moved.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = poptrace.pc
modulefiledir = $(datadir)/modulefiles/poptrace
modulefile_DATA = $(VERSION)
CLEANFILES += $(pkgconfig_DATA) $(modulefile_DATA)
EXTRA_DIST += data/poptrace.pc.in data/modulefile.in data/spack-recipe/package.py build-aux/fill-in
FILL_IN = $(srcdir)/build-aux/fill-in $(VERSION) bindir='$(bindir)' includedir='$(includedir)' \
	mandir='$(mandir)' pkglibdir='$(pkglibdir)' pkgconfigdir='$(pkgconfigdir)'

poptrace.pc: data/poptrace.pc.in Makefile
	$(AM_V_GEN)FROM='$(pkgconfigdir)' $(FILL_IN) <$(srcdir)/data/poptrace.pc.in >$@

$(VERSION): data/modulefile.in Makefile
	$(AM_V_GEN)FROM='$(modulefiledir)' $(FILL_IN) <$(srcdir)/data/modulefile.in >$@
