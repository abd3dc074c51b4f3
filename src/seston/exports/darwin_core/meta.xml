<?xml version="1.0" encoding="UTF-8"?>
<archive xmlns="http://rs.tdwg.org/dwc/text/" metadata="eml.xml">
  {% for table in tables %}
  {% set role = "core" if loop.first else "extension" %}
  <{{ role }} encoding="UTF-8" fieldsTerminatedBy="\t" linesTerminatedBy="\n" fieldsEnclosedBy="" ignoreHeaderLines="1" rowType="{{ table.row_type }}">
    <files><location>{{ table.file }}</location></files>
    <{{ "id" if loop.first else "coreid" }} index="0"/>
    {% for term in table.terms %}
    <field index="{{ loop.index0 }}" term="{{ table.address(term) }}"/>
    {% endfor %}
  </{{ role }}>
  {% endfor %}
</archive>
