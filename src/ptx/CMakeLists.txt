warpsan_library(ptx
  SOURCES build.c inline.c ir.c lex.c ops.c parse_body.c parse_declaration.c parse_module.c parse_operand.c
          parse_scope.c parser.c print.c slice.c validate.c
  USES base)
