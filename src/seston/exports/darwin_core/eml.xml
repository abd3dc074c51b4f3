<?xml version="1.0" encoding="UTF-8"?>
{% macro party(role) %}
    <{{ role }}>
      <individualName><surName>{{ dataset.contact }}</surName></individualName>
      {% if dataset.organisation %}
      <organizationName>{{ dataset.organisation }}</organizationName>
      {% endif %}
      {% if dataset.email %}
      <electronicMailAddress>{{ dataset.email }}</electronicMailAddress>
      {% endif %}
    </{{ role }}>
{%- endmacro %}
{% set latitudes = facts | map(attribute="latitude") | list %}
{% set longitudes = facts | map(attribute="longitude") | list %}
{% set times = facts | map(attribute="time") | list %}
<eml:eml xmlns:eml="eml://ecoinformatics.org/eml-2.1.1" packageId="{{ dataset.title | urlencode }}" system="http://gbif.org" scope="system">
  <dataset>
    <title>{{ dataset.title }}</title>
{{ party("creator") }}
{{ party("metadataProvider") }}
    <pubDate>{{ today }}</pubDate>
    <abstract><para>{{ dataset.abstract }}</para></abstract>
    {% if dataset.license %}
    <intellectualRights><para>{{ dataset.license }}</para></intellectualRights>
    {% endif %}
    <coverage>
      <geographicCoverage>
        <geographicDescription>The box around all samples.</geographicDescription>
        <boundingCoordinates>
          <westBoundingCoordinate>{{ longitudes | min }}</westBoundingCoordinate>
          <eastBoundingCoordinate>{{ longitudes | max }}</eastBoundingCoordinate>
          <northBoundingCoordinate>{{ latitudes | max }}</northBoundingCoordinate>
          <southBoundingCoordinate>{{ latitudes | min }}</southBoundingCoordinate>
        </boundingCoordinates>
      </geographicCoverage>
      <temporalCoverage>
        <rangeOfDates>
          <beginDate><calendarDate>{{ (times | min).date() }}</calendarDate></beginDate>
          <endDate><calendarDate>{{ (times | max).date() }}</calendarDate></endDate>
        </rangeOfDates>
      </temporalCoverage>
    </coverage>
{{ party("contact") }}
  </dataset>
  <additionalMetadata>
    <metadata><gbif><dateStamp>{{ today }}T00:00:00Z</dateStamp><citation>{{ dataset.citation }}</citation></gbif></metadata>
  </additionalMetadata>
</eml:eml>
