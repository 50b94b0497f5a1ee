/* The verdicts as the user reads them: findings with places, names and sentences. */
#ifndef WARPSAN_CHECK_VERDICT_EXPLANATION_H
#define WARPSAN_CHECK_VERDICT_EXPLANATION_H

#include "check/verdict/verdict.h"
#include "report/gather/ledger.h"

/* Enters each fault in the ledger, whose arena it uses, and counts the accesses. */
access_tally explain_verdicts(verdicts all, ledger *l);

/* confirm.c: runs `executable` under the sanitizer for each witness that is a command line. */
status confirm_witnesses(toolchain *tools, ledger *l, const char *executable, diag *d);

#endif
