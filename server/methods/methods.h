// The methods of linalg.v1.LinearAlgebra. They decode, call the engine and encode; what they are given outlives them.
#pragma once

#include "server/calls/call.h"
#include "server/settings.h"

namespace linalg {

// Run, Stream and one method for each operation.
Methods ComputeMethods(Engine& engine);

// Allocate, Upload, Download, Release and ListTensors.
Methods ResidentMethods(Engine& engine);

// AnalyzeSparse and ConvertSparse.
Methods PatternMethods(Engine& engine);

Methods ReflectionMethods();

Method ServerInfoMethod(Engine& engine, const MemoryBudget& receive_memory, const Settings& settings);

}  // namespace linalg
