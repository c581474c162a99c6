formulasdir = $(pkgdatadir)/formulas
dist_formulas_DATA = \
	data/formulas/amd-zen.formulas data/formulas/arm-thunderx2.formulas \
	data/formulas/ibm-power9.formulas data/formulas/intel-skylake.formulas \
	data/formulas/presets.formulas

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = data/completion/poptrace

# Where the programs of a build tree look for them.
BUILT_SOURCES += formulas.stamp
CLEANFILES += formulas.stamp formulas
formulas.stamp:
	$(AM_V_GEN)ln -sfn '$(abs_srcdir)/data/formulas' formulas && touch $@
