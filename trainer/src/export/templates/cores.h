{%- for (condition, refusal) in cores::refusals(**isa, !isa.has_fpu() || !soft_names.is_empty()) %}
#{% if !loop.first %}el{% endif %}if {{ condition }}
#error "lib{{ name }}.a is for {{ self.target_name() }}, but this firmware is built for {{ refusal }}"
{%- endfor %}
#endif
{%- if !isa.is_riscv() %}

/* Marks the functions that return a float, where the library's convention is not the firmware's.
 * A pointer to one needs the mark too. */
{%- if isa.has_fpu() %}
#if defined(__ARM_FP) && !defined(__ARM_PCS_VFP)
#define {{ upper }}_PCS __attribute__((pcs("aapcs-vfp")))
#elif !defined(__ARM_FP) && defined(__ARM_PCS_VFP)
{%- else %}
#if defined(__ARM_PCS_VFP)
{%- endif %}
#define {{ upper }}_PCS __attribute__((pcs("aapcs")))
#else
#define {{ upper }}_PCS
#endif
{%- endif %}
{%- if !soft_names.is_empty() %}

/* Firmware that leaves the FPU alone gets the library's other build. Each has its own state, so
 * every file that calls the library must make the same choice. */
#if {{ cores::without_fpu(**isa) }}
{%- for symbol in soft_names %}
#define {{ symbol }} {{ symbol }}{{ cores::SOFT }}
{%- endfor %}
#endif
{%- endif %}
