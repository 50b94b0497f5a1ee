# The side of the warpsan process. Of the C++ runtime it takes only the demangler.
warpsan_library(report
  SOURCES
    # From events to entries.
    demangle.c diagnosis.c inbox.c json_read.c ledger.c report.c scopes.c suppressions.c
    suppressions_match.c suppressions_xml.c symbols.c user_code.c xml_rule_check.c
    # From entries to files.
    destinations.c escape.c excerpt.c foresight.c html.c json.c old_contents.c outputs.c rules_file.c sarif.c
    sarif_log.c text.c wording.c xml.c
  USES channel base
  LINKS ${JANSSON_LIBRARY} ${EXPAT_LIBRARY} ${DW_LIBRARY} ${ELF_LIBRARY} ${Z_LIBRARY} ${LZMA_LIBRARY} ${BZ2_LIBRARY}
        ${ZSTD_LIBRARY} ${CMAKE_DL_LIBS} -l:libstdc++.a)
