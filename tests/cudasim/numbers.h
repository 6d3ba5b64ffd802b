/* Narrow number formats, independent of the product's own conversions. */
#ifndef CUDASIM_NUMBERS_H
#define CUDASIM_NUMBERS_H

#include <library_types.h>
#include <stddef.h>

/* The precision to which single-precision operands are rounded before they are multiplied. */
typedef enum sim_rounding { SIM_EXACT, SIM_TO_TF32, SIM_TO_F16, SIM_TO_BF16 } sim_rounding;

float sim_round_to(sim_rounding rounding, float value);

/* Of halves or of single precision. `index` counts real numbers, of which a complex element has two. */
float sim_load(cudaDataType type, const void *data, size_t index);
void sim_store(cudaDataType type, void *data, size_t index, float value);

#endif
