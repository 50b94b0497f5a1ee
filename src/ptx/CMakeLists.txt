warpsan_library(ptx
  SOURCES build.c directives.c inline.c ir.c lex.c ops.c parse_body.c parse_constant.c parse_declaration.c
          parse_initialiser.c parse_link.c parse_module.c parse_operand.c parse_scope.c
          parse_shorthand.c parser.c print.c slice.c validate.c
  USES base)
