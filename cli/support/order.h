/* For qsort(). Chain keys with ?: to break ties. */
#ifndef XP_CLI_SUPPORT_ORDER_H
#define XP_CLI_SUPPORT_ORDER_H

#define XP_RISING(a, b)	 (((a) > (b)) - ((a) < (b)))
#define XP_FALLING(a, b) XP_RISING(b, a)

#endif
