#include "_cgo_export.h"

volatile int calls;

void through_c(void) {
  calledBack();
  calls++;
}
