<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="paletted" band="1" opacity="{{ opacity }}">
      <colorPalette>
{% for cover, colour in colours.items() %}
        <paletteEntry value="{{ cover.value }}" color="{{ colour }}" alpha="255" label="{{ cover.label }}"/>
{% endfor %}
      </colorPalette>
    </rasterrenderer>
  </pipe>
</qgis>
