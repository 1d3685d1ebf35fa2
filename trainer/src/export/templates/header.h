/* {{ name }}: a neural network for {{ self.target_name() }}, exported by motenet. Link with lib{{ name }}.a.
 *
 *     {{ name }}_init();
 *     for (;;)
 *         if ({{ name }}_{% if stride.is_some() %}push{{ self.suffix() }}(next_reading()) == 1{% else %}fill{{ self.suffix() }}(next_input()) == 0{% endif %} && {{ name }}_run() == 0)
{%- if self.classes().is_some() %}
 *             puts({{ name }}_label({{ name }}_class()));
{%- else %}
 *             {{ name }}_values(results);
{%- endif %}
 *
{%- for line in self.advice() %}
 * {{ line }}
{%- endfor %}
 * Running destroys the input: fill it before each run. Filling it may destroy the output.
 * Nothing here allocates, or needs a C library. Calls that share an arena must not overlap.
{%- for line in self.demands() %}
 * {{ line }}
{%- endfor %}
 */
#ifndef {{ upper }}_MOTENET_H
#define {{ upper }}_MOTENET_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
{% if let Target::Chip(isa) = target %}{% include "cores.h" %}
{% endif %}
/* The input tensor is {{ plan.input.shape }} {{ plan.input.element.name() }}, row by row, with each position's channels together.
{%- for note in self.notes() %}
 * {{ note }}
{%- endfor %} */
{%- if self.is_grid() %}
#define {{ upper }}_INPUT_HEIGHT {{ plan.input.shape.height }}
#define {{ upper }}_INPUT_WIDTH {{ plan.input.shape.width }}
{%- endif %}
{%- if let Some(rate) = interface.conventions.rate %}
#define {{ upper }}_RATE_HZ {{ "{:?}"|format(rate) }}f
{%- endif %}
#define {{ upper }}_INPUT_VALUES {{ plan.input.shape.values() }}
#define {{ upper }}_INPUT_CHANNELS {{ plan.input.shape.channels }}
#define {{ upper }}_INPUT_BYTES {{ plan.input.bytes() }}
/* The output is {{ plan.output.shape }} {{ plan.output.element.name() }}, and the logits are {{ plan.logits.element.name() }}. */
#define {{ upper }}_OUTPUT_VALUES {{ plan.output.shape.values() }}
#define {{ upper }}_OUTPUT_BYTES {{ plan.output.bytes() }}
{%- if let Some(classes) = self.classes() %}
#define {{ upper }}_CLASSES {{ classes }}
{%- endif %}
#define {{ upper }}_LOGITS_BYTES {{ plan.logits.bytes() }}
#define {{ upper }}_ARENA_BYTES {{ plan.arena_bytes }}
{%- if let (Some([stack_bytes, soft_bytes]), Target::Chip(isa)) = (stack_bytes, target) %}
/* {{ self.stack_claim() }}. Add what your interrupts do. */
{%- if soft_names.is_empty() %}
#define {{ upper }}_STACK_BYTES {{ stack_bytes }}
{%- else %}
#if {{ cores::without_fpu(**isa) }}
#define {{ upper }}_STACK_BYTES {{ soft_bytes }}
#else
#define {{ upper }}_STACK_BYTES {{ stack_bytes }}
#endif
{%- endif %}
{%- endif %}
{%- if name != upper %}
#define {{ name }}_INPUT_BYTES {{ upper }}_INPUT_BYTES
#define {{ name }}_OUTPUT_BYTES {{ upper }}_OUTPUT_BYTES
{%- endif %}
{%- let (constants, unlisted) = self.constants() %}
{%- if !constants.is_empty() %}

/* Each channel's place among a position's raw values, and the codes of its words. The ranges are
 * the built-in model's: retraining changes them. */
{%- for constant in constants %}
#define {{ upper }}_{{ constant.name }} {{ constant.value }} /* {{ constant.comment }} */
{%- endfor %}
{%- if unlisted > 0 %}
/* `motenet inspect --json` lists the other {{ unlisted }} channels too. */
{%- endif %}
{%- endif %}

/* Functions that return int32_t fail with one of these, and otherwise give 0 or what they state. */
enum {
    {{ upper }}_ERROR_NOT_LOADED = -1,     /* neither init nor load has succeeded yet */
    {{ upper }}_ERROR_NOT_A_MODEL = -2,    /* erased flash, say */
    {{ upper }}_ERROR_DAMAGED = -3,        /* cut short, or with a wrong checksum */
    {{ upper }}_ERROR_UNALIGNED = -4,      /* the address is not a multiple of 4 */
    {{ upper }}_ERROR_OTHER_MODEL = -5,    /* another architecture, inputs, labels or format version */
    {{ upper }}_ERROR_NOT_A_NUMBER = -6,   /* a raw value is NaN, and may not be missing */
    {{ upper }}_ERROR_UNKNOWN_SCALING = -7,/* the model was imported without its input scaling */
    {{ upper }}_ERROR_TOO_LARGE = -8,      /* the file does not fit a slot */
    {{ upper }}_ERROR_OUT_OF_ORDER = -9,   /* no update is under way, or its size is not as announced */
    {{ upper }}_ERROR_FLASH = -10,         /* an erase or write failed, or did not read back */
    {{ upper }}_ERROR_REJECTED = -11,      /* `approve` said no */
    {{ upper }}_ERROR_WRONG_OUTPUT = -12   /* the new weights did not give the test output */
};

/* Checks the built-in model, and makes it the active one. */
int32_t {{ name }}_init(void);
/* The same for a retrained .mote file with the same architecture, inputs and labels. Any other is
 * refused, and the active model stays. The file runs in place, so it must stay as it is while it is
 * active. `size` may reach beyond its end. */
int32_t {{ name }}_load(const void *model, size_t size);
{%- if let Some(stored) = stored %}

/* The flash that `motenet flash` writes weights to. The link fails if another model uses it too,
 * and with {{ name }}.ld also if the firmware grows into it.
 * To start from a valid model there, and else from the built-in one:
 *
 *     if ({{ name }}_load({{ name }}_stored, {{ upper }}_STORED_BYTES) != 0) {{ name }}_init();
 */
extern const uint8_t {{ name }}_stored[];
#define {{ upper }}_STORED_ADDRESS {{ "{:#x}"|format(stored.range.start) }}
#define {{ upper }}_STORED_BYTES {{ stored.range.len() }}
{%- endif %}

/* Fill the input from {{ upper }}_INPUT_VALUES raw values, in the units of the training data. They are
 * scaled as on the host, and saturate. The values must not lie in the arena. */
int32_t {{ name }}_fill(const float *raw);
int32_t {{ name }}_fill_u8(const uint8_t *raw);
int32_t {{ name }}_fill_i16(const int16_t *raw);
{%- if interface.conventions.deep_pixels %}
int32_t {{ name }}_fill_u16(const uint16_t *raw);
{%- endif %}
/* Or write the tensor yourself: {{ upper }}_INPUT_BYTES. */
void *{{ name }}_input(void);
{%- if let Some(stride) = stride %}

/* Or give one reading at a time, of {{ upper }}_INPUT_CHANNELS raw values. These return 1 when they have
 * put a whole window in the input, so that it is time to run, and otherwise 0: first with reading
 * number {{ upper }}_WINDOW, and then every {{ upper }}_STRIDE. They keep a window of their own in RAM. */
#define {{ upper }}_WINDOW {{ plan.input.shape.positions() }}
#define {{ upper }}_STRIDE {{ stride }}
int32_t {{ name }}_push(const float *reading);
int32_t {{ name }}_push_i16(const int16_t *reading);
/* Forgets the readings so far, as after a gap. Loading other weights does so too. */
void {{ name }}_restart(void);
{%- endif %}

/* How many of `count` raw values lie outside input_low..input_high, and so are clipped. Give a whole
 * input, or any number of readings. Many mean other units than in training, or a faulty sensor. */
int32_t {{ name }}_clipped(const float *raw, size_t count);
int32_t {{ name }}_clipped_u8(const uint8_t *raw, size_t count);
int32_t {{ name }}_clipped_i16(const int16_t *raw, size_t count);
{%- if interface.conventions.deep_pixels %}
int32_t {{ name }}_clipped_u16(const uint16_t *raw, size_t count);
{%- endif %}

int32_t {{ name }}_run(void);

/* The index of the highest logit, and the first of equals. */
int32_t {{ name }}_class(void);
{%- if self.classes().is_some() %}
/* Writes {{ upper }}_CLASSES probabilities, as `motenet predict` gives them. */
int32_t {{ name }}_probabilities(float *probabilities);
{%- endif %}
/* The UTF-8 name of a class or quantity; NULL if there is none. */
const char *{{ name }}_label(int32_t index);
/* Writes {{ upper }}_OUTPUT_VALUES real numbers: class scores, or quantities in their raw units. */
int32_t {{ name }}_values(float *values);
/* The tensor itself: {{ upper }}_OUTPUT_BYTES. */
const void *{{ name }}_output(void);
/* The input of the final softmax, or the output if there is none: {{ upper }}_LOGITS_BYTES. */
const void *{{ name }}_logits(void);

/* These change with retraining, so they read the active model. With none, floats are NaN.
 *     (raw - input_offset) * input_gain = input_scale * (input - input_zero_point)
 *     real output = output_scale * (output - output_zero_point)
{%- if self.has_logarithms() %}
 * Where the model takes a logarithm, that stands for `raw`.
{%- endif %} */
{{ self.float() }} {{ name }}_input_low(size_t channel);
{{ self.float() }} {{ name }}_input_high(size_t channel);
{{ self.float() }} {{ name }}_input_offset(size_t channel);
{{ self.float() }} {{ name }}_input_gain(size_t channel);
{{ self.float() }} {{ name }}_input_scale(void);
int32_t {{ name }}_input_zero_point(void);
{{ self.float() }} {{ name }}_output_scale(void);
int32_t {{ name }}_output_zero_point(void);
/* The file's CRC-32, which tells one set of weights from another. */
uint32_t {{ name }}_checksum(void);

/* The same functions on your own memory. They use no globals. Zero a handle before its first use.
 * An arena holds nothing between runs, so its memory may serve other models and other work. */
typedef struct { uintptr_t opaque[2]; } {{ name }}_handle;
typedef struct { uint32_t opaque[{{ upper }}_ARENA_BYTES / 4]; } {{ name }}_arena;

int32_t {{ name }}_init_with({{ name }}_handle *handle);
int32_t {{ name }}_load_with({{ name }}_handle *handle, const void *model, size_t size);
int32_t {{ name }}_fill_with(const {{ name }}_handle *handle, {{ name }}_arena *arena, const float *raw);
int32_t {{ name }}_fill_u8_with(const {{ name }}_handle *handle, {{ name }}_arena *arena, const uint8_t *raw);
int32_t {{ name }}_fill_i16_with(const {{ name }}_handle *handle, {{ name }}_arena *arena, const int16_t *raw);
int32_t {{ name }}_clipped_with(const {{ name }}_handle *handle, const float *raw, size_t count);
int32_t {{ name }}_clipped_u8_with(const {{ name }}_handle *handle, const uint8_t *raw, size_t count);
int32_t {{ name }}_clipped_i16_with(const {{ name }}_handle *handle, const int16_t *raw, size_t count);
{%- if interface.conventions.deep_pixels %}
int32_t {{ name }}_fill_u16_with(const {{ name }}_handle *handle, {{ name }}_arena *arena, const uint16_t *raw);
int32_t {{ name }}_clipped_u16_with(const {{ name }}_handle *handle, const uint16_t *raw, size_t count);
{%- endif %}
void *{{ name }}_input_with({{ name }}_arena *arena);
int32_t {{ name }}_run_with(const {{ name }}_handle *handle, {{ name }}_arena *arena);
int32_t {{ name }}_class_with(const {{ name }}_handle *handle, {{ name }}_arena *arena);
{%- if self.classes().is_some() %}
int32_t {{ name }}_probabilities_with(const {{ name }}_handle *handle, {{ name }}_arena *arena, float *probabilities);
{%- endif %}
const char *{{ name }}_label_with(const {{ name }}_handle *handle, int32_t index);
int32_t {{ name }}_values_with(const {{ name }}_handle *handle, {{ name }}_arena *arena, float *values);
const void *{{ name }}_output_with(const {{ name }}_arena *arena);
const void *{{ name }}_logits_with(const {{ name }}_arena *arena);
{{ self.float() }} {{ name }}_input_low_with(const {{ name }}_handle *handle, size_t channel);
{{ self.float() }} {{ name }}_input_high_with(const {{ name }}_handle *handle, size_t channel);
{{ self.float() }} {{ name }}_input_offset_with(const {{ name }}_handle *handle, size_t channel);
{{ self.float() }} {{ name }}_input_gain_with(const {{ name }}_handle *handle, size_t channel);
{{ self.float() }} {{ name }}_input_scale_with(const {{ name }}_handle *handle);
int32_t {{ name }}_input_zero_point_with(const {{ name }}_handle *handle);
{{ self.float() }} {{ name }}_output_scale_with(const {{ name }}_handle *handle);
int32_t {{ name }}_output_zero_point_with(const {{ name }}_handle *handle);
uint32_t {{ name }}_checksum_with(const {{ name }}_handle *handle);

{% include "slots.h" %}
{%- if stride.is_some() %}

/* Zero a stream before its first use. */
typedef struct { uint32_t opaque[3 + ({{ upper }}_INPUT_BYTES + 3) / 4]; } {{ name }}_stream;

int32_t {{ name }}_push_with(const {{ name }}_handle *handle, {{ name }}_arena *arena, {{ name }}_stream *stream, const float *reading);
int32_t {{ name }}_push_i16_with(const {{ name }}_handle *handle, {{ name }}_arena *arena, {{ name }}_stream *stream, const int16_t *reading);
void {{ name }}_restart_with({{ name }}_stream *stream);
{%- endif %}

#ifdef __cplusplus
}
#endif

#endif

