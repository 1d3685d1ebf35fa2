{%- let start = "{:#x}"|format(place.range.start) %}
{%- let end = "{:#x}"|format(place.range.end) -%}
/* Keeps the flash at {{ start }}..{{ end }} for retrained weights of a model exported by motenet.
   Give it to the linker with -T, after the firmware's own script. It only checks: nothing moves. */

/* Whether the firmware has each section that scripts commonly do. GNU ld says so with a `.startof.`
   symbol, and would refuse SIZEOF of a missing one. lld, which reads 010 as 10, gives that as 0. */
{%- for section in self.sections() %}
EXTERN(".startof.{{ section }}")
{{ self::has(section) }} = DEFINED(".startof.{{ section }}") || (010 == 10 ? SIZEOF({{ section }}) : 0);
{%- endfor %}
{% for (first, last) in self::STRETCHES %}
ASSERT({{ self::has(first) }} && {{ self::has(last) }} ? LOADADDR({{ last }}) + SIZEOF({{ last }}) <= {{ start }} || LOADADDR({{ first }}) >= {{ end }} : 1,
       "the firmware reaches into the flash that {{ name }}.ld keeps for weights");
{%- endfor %}

/* Of several models' fragments, only one can provide a sector's owner. */
{%- for sector in place.sectors %}
{%- let owner = "motenet_owner_of_{:#x}"|format(sector) %}
PROVIDE({{ owner }} = {{ "{:#x}"|format(id) }});
ASSERT({{ owner }} == {{ "{:#x}"|format(id) }}, "{{ self::clash(sector) }}");
{%- endfor %}

