#pragma once

#include "reference/array.h"
#include "swath/recurrent.h"

namespace swath::reference {

struct RecurrentArrays {
  Array sequence, hidden, cell;
};

// With the steps first, whatever `batch_first` says, and with every activation given.
RecurrentArrays recurrent(RecurrentKind kind, const Array& x, const RecurrentWeights& weights,
                          const RecurrentStart& start, const RecurrentOptions& options);

}  // namespace swath::reference
