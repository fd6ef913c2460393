// Turns a step's description into the device's operators, as graph/steps/on_cpu.h does for the CPU.
#pragma once

#include "graph/steps/step.h"
#include "opencl/runtime/commands.h"

namespace swath::opencl {

struct StepToLower {
  const graph::Operands& operands;
  // For a value of the plan.
  FunctionRef<View(int value, const TensorView& tensor)> view_of;
  // What matrix work is done in.
  DType arithmetic;
};

// Throws the reason if the step must stay on the CPU.
void lower(Commands& commands, const graph::Work& work, const StepToLower& step);

}  // namespace swath::opencl
