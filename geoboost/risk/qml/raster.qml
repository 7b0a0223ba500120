<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandpseudocolor" band="1" opacity="{{ opacity }}"
                    classificationMin="0" classificationMax="{{ stops[-1][0] }}">
      <rastershader>
        <colorrampshader colorRampType="INTERPOLATED" clip="0" minimumValue="0" maximumValue="{{ stops[-1][0] }}">
{% for value, colour in stops %}
          <item value="{{ value }}" color="{{ colour }}" alpha="255" label="{{ '%.2g' % value }} {{ unit }}"/>
{% endfor %}
          <rampLegendSettings useContinuousLegend="0"/>
        </colorrampshader>
      </rastershader>
    </rasterrenderer>
  </pipe>
</qgis>
