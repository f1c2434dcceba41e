/* Output in gzip's format. */
#ifndef XP_CLI_EXPORT_GZIP_H
#define XP_CLI_EXPORT_GZIP_H

#include <stdio.h>

/* Return: a stream that compresses into @out. Closing it leaves @out open, with any error. */
FILE *xp_gzip_open(FILE *out);

#endif
