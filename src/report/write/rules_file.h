/* Adds generated rules to a file of suppressions, which is also the user's to edit. */
#ifndef WARPSAN_REPORT_WRITE_RULES_FILE_H
#define WARPSAN_REPORT_WRITE_RULES_FILE_H

#include "base/output_file.h"
#include "report/gather/ledger.h"

/* Whether the file holds nothing but rules in our own format. */
status rules_file_check(output_file *f, diag *d);

/* Adds a rule for each error, unless the file has that line. */
status rules_file_add(output_file *f, const ledger *l, diag *d);

#endif
