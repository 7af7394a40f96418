#include <stdlib.h>
#define TUNE(name, value) (getenv(name) ? atoi(getenv(name)) : (value))
