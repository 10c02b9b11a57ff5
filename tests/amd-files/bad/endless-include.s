.include "endless-include.s"
